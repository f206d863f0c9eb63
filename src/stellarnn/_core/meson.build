# Translate each kernel to C once, and compile that C once for each instruction set.

c_compiler = meson.get_compiler('c')
math_library = c_compiler.find_library('m', required: false)

numpy_include = run_command(
  py, '-c', 'import numpy; print(numpy.get_include())', check: true,
).stdout().strip()

modules_by_subpackage = {
  'base': [
    'array_cells', 'bfloat16', 'buffers', 'capsules', 'finite', 'panel', 'philox', 'products',
    'thread_pool',
  ],
  'net': ['ensemble', 'first_layer', 'layers', 'loss', 'mlp'],
  'train': ['conjugate', 'descent', 'line_search', 'objective', 'preconditioner', 'trainer'],
  'infer': [
    'auxiliary_inputs', 'estimate', 'handle', 'impute', 'novelty', 'preprocess', 'reliability',
  ],
  'sim': [
    'align', 'blend', 'expand', 'handle', 'measure', 'noise', 'poisson', 'render', 'resample',
  ],
}

# With these directives indexing and division follow C: a negative index on a pointer addresses
# the memory before it, and a negative index on a Python list is an error that is not detected.
cython_command = [
  meson.get_compiler('cython').cmd_array(), '-3', '--depfile',
  '-I', meson.current_source_dir() / '../include',
  '-X', 'boundscheck=False,wraparound=False,cdivision=True,auto_pickle=False,binding=False',
]

common_c_args = [
  # Only an explicit mul_add() is fused, so a row gets the same bits in whichever tile it falls.
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-trapping-math',
  '-I' + numpy_include,
  '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
] + c_compiler.get_supported_arguments(
  # A tile stays in registers only if its loops are unrolled completely.
  '--param=max-completely-peeled-insns=1000',
  '-Wno-psabi',
)

c_args_by_isa = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  c_args_by_isa += {
    'avx2': ['-mavx2', '-mfma'],
    # bfloat16 instructions appear only where a kernel requests them, behind a run-time check.
    'avx512': [
      '-mavx512f', '-mavx512dq', '-mavx512vl', '-mavx512bw', '-mavx512bf16', '-mfma',
      '-mprefer-vector-width=512',
    ],
  }
endif

# Each build is installed as _core/<isa>/<subpackage>/<module>; __init__.py selects the <isa>.
foreach subpackage, modules : modules_by_subpackage
  foreach module : modules
    c_source = custom_target(
      input: subpackage / module + '.pyx',
      output: f'@subpackage@_@module@.c',
      depfile: f'@subpackage@_@module@.c.dep',
      command: [cython_command, '@INPUT@', '-o', '@OUTPUT@'],
    )
    foreach isa, isa_c_args : c_args_by_isa
      py.extension_module(
        module,
        c_source,
        c_args: common_c_args + isa_c_args,
        include_directories: ['base', '../include'],
        dependencies: [dependency('threads'), math_library],
        build_subdir: isa / subpackage,
        subdir: 'stellarnn/_core' / isa / subpackage,
        install: true,
      )
    endforeach
  endforeach
endforeach

# The processor check must run everywhere, so it is built once, without any such flags.
py.extension_module('cpu', 'cpu.pyx', subdir: 'stellarnn/_core', install: true)
