"""Build the example extension with: python setup.py build_ext --inplace"""

from Cython.Build import cythonize
from setuptools import Extension, setup

import stellarnn

# One directory holds both stellarnn.h, for the C compiler, and stellarnn_api.pxd, for Cython.
include_dirs = [stellarnn.get_include()]
extension = Extension("host", ["host.pyx"], include_dirs=include_dirs)
setup(name="host", ext_modules=cythonize([extension], include_path=include_dirs))
