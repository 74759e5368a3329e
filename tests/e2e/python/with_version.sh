#!/bin/bash
# usage: with_version.sh VERSION BUILD [DOCTEST_OPTION...]
# Runs the suite on conda-forge's Python of that version, such as 3.12, or 3.14t for the
# free-threaded build. It is installed in the build folder.

set -euo pipefail
version=$1
prefix=$2/pythons/$version

if [[ ! -x $prefix/bin/python ]]; then
  # sudo and the test scripts keep only the system's folders in PATH.
  micromamba=$(PATH=$PATH:/usr/local/bin command -v "${MAMBA_EXE:-micromamba}") || {
    echo "Python $version was NOT tested: install micromamba, or name it in MAMBA_EXE" >&2
    exit 1
  }
  package=python=$version
  [[ $version != *t ]] || package=python-freethreading=${version%t}
  "$micromamba" create --quiet --yes --prefix "$prefix" --channel conda-forge "$package"
fi
PROFD_TEST_PYTHON=$prefix/bin/python exec "$2/tests/python_test" \
  --source-file-exclude='*/hosts_test.cc' "${@:3}"
