# conda env create -f environment.yml, from the root of the checkout.
# The packages come through pip, pinned by requirements.txt: conda-forge lacks some of them.
name: thesis-lib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - pip:
      - --requirement requirements.txt
      - --editable .
