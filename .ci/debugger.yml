# For the test that debugs a kernel, on a machine that has no gdb.
name: kiln-debugger
channels:
  - conda-forge
dependencies:
  - gdb=18
