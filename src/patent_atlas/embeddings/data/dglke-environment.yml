# DGL-KE needs DGL below 1.0, which has no build for Python 3.11, so it lives in an environment of its own.
name: dglke
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.8
  - pip
  - pip:
      - dglke==0.1.2
      - dgl==0.4.3.post2
      - torch==1.6.0
      - numpy==1.23.5
      - scipy==1.10.1
      - networkx==3.1
