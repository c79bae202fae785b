# rattler-build build --recipe ci/conda --channel conda-forge --variant llvm=20 --output-dir DIR
context:
  version: 0.1.0
  major: ${{ llvm | default("22") }}

package:
  name: relvt
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  string: llvm${{ major }}_0
  skip: not (linux and x86_64)
  script:
    - export LLVM_SYS_${{ major }}1_PREFIX=$BUILD_PREFIX
    - export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=x86_64-conda-linux-gnu-gcc
    - cargo install --locked --no-track --path cli --features llvm-${{ major }} --root $PREFIX
    - $PREFIX/bin/relvt prefix
  dynamic_linking:
    # The plugin must keep the bytes that the command has for it.
    binary_relocation: false

requirements:
  build:
    - rust >=1.89
    - clangxx ${{ major }}.*
    - clangdev ${{ major }}.*
    - llvmdev ${{ major }}.*
    # The oldest C library that conda-forge supports, so that the package runs wherever its Clang does.
    - sysroot_linux-64 2.17.*
    - gcc_impl_linux-64 13.*
    - libstdcxx-devel_linux-64 13.*
  run:
    - __glibc >=2.17
    - clangxx ${{ major }}.*
    - lld ${{ major }}.*
    - llvm-tools ${{ major }}.*
    # Clang 18 cannot compile the headers of the newest libstdc++.
    - if: major == "18"
      then: [libstdcxx-devel_linux-64 <15, libgcc-devel_linux-64 <15]

tests:
  - script:
      - relvt doctor

about:
  summary: Relative, relocation-free vtables for C++ programs built with Clang and lld
  license: Apache-2.0 WITH LLVM-exception
  license_file: LICENSE
