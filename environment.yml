# For Windows and macOS, where pip has no pybullet: conda env create -f environment.yml
name: splatwalk
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pybullet
  - numpy>=2
  - pip
  - pip:
      - .[sound,video]
