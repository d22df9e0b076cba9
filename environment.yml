# For machines without root: conda env create -f environment.yml && conda activate rankcast && make
name: rankcast
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - make
  - cmake>=3.22
  - ninja
  - ccache
  - fmt
  - simdjson
  - yaml-cpp
  - pugixml
  - coin-or-cbc
  - cli11
  - nlohmann_json
  - protozero
  - tsl_robin_map
  - utfcpp
  - xxhash
  - zlib
  - zstd
  - gtest
  - gmock
  - python>=3.10,<3.14
  - pip
