project(
  'stellarnn',
  'c', 'cython',
  meson_version: '>=1.13',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)

install_subdir(
  'src/stellarnn',
  install_dir: py.get_install_dir(),
  exclude_directories: '__pycache__',
  exclude_files: '_core/meson.build',
  install_tag: 'python-runtime',
)
subdir('src/stellarnn/_core')
