# For rattler-build. The script `test` beside this builds it, and streams with the result.
context:
  version: 0.1.0

recipe:
  name: sluice
  version: ${{ version }}

source:
  path: ../..

outputs:
  - package:
      name: sluice
    build:
      string: ${{ mpi }}_py${{ python | version_to_buildstring }}h${{ hash }}_0
      script:
        - export PKG_CONFIG_PATH="$PREFIX/lib/pkgconfig:$BUILD_PREFIX/lib/pkgconfig"
        - >-
          cmake -S . -B build/conda -G Ninja $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release
          -DSLUICE_BUILD_TESTS=OFF -DSLUICE_BUILD_EXAMPLES=OFF
          -DCMAKE_DISABLE_FIND_PACKAGE_MPI=${{ "ON" if mpi == "nompi" else "OFF" }}
          -DCMAKE_REQUIRE_FIND_PACKAGE_Python=ON -DCMAKE_REQUIRE_FIND_PACKAGE_pybind11=ON
          -Dpkgcfg_lib_Fabric_fabric="$BUILD_PREFIX/lib/libfabric.so"
          -DPython_EXECUTABLE="$PYTHON" -DSLUICE_PYTHON_PACKAGE_DIR="${SP_DIR#"$PREFIX"/}/sluice"
        - cmake --build build/conda --target install --parallel "$CPU_COUNT"
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
        - cmake >=3.25
        - ninja
        - pkg-config
        # A release that has its headers. The plane that is built against it runs on later ones.
        - libfabric 1.15.*
      host:
        - blosc
        - cli11
        - cppzmq
        - flatbuffers
        - fmt
        # Unused, but the libraries that both need must be in versions that suit it.
        - libadios2 ${{ adios2 }}.* ${{ "nompi" if mpi == "nompi" else "mpi_" + mpi }}_*
        - libfabric >=1.15
        - libsodium
        - nlohmann_json
        - openssl
        - pybind11
        - python
        - spdlog >=1.12
        - xxhash
        - zeromq
        - if: mpi != "nompi"
          then: ${{ mpi }}
      run:
        - libfabric >=1.15
        - numpy >=1.22
      ignore_run_exports:
        from_package: [flatbuffers, libadios2, spdlog]
    tests:
      - python:
          imports: [sluice]
          pip_check: false
    about:
      summary: Memory-to-memory staging of simulation time steps

  - package:
      name: sluice-adios2
    build:
      string: ${{ mpi }}_h${{ hash }}_0
      script:
        - cmake -S integrations/adios2 -B build/engine -G Ninja $CMAKE_ARGS
        - cmake --build build/engine --target install --parallel "$CPU_COUNT"
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
        - cmake >=3.25
        - ninja
        - pkg-config
      host:
        - ${{ pin_subpackage("sluice", exact=True) }}
        - libadios2 ${{ adios2 }}.* ${{ "nompi" if mpi == "nompi" else "mpi_" + mpi }}_*
        - if: mpi != "nompi"
          then: ${{ mpi }}
      run:
        - ${{ pin_subpackage("sluice", exact=True) }}
        - libadios2 ${{ adios2 }}.* ${{ "nompi" if mpi == "nompi" else "mpi_" + mpi }}_*
    about:
      summary: An ADIOS2 engine that streams over Sluice
