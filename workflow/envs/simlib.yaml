# The jobs' software, for `snakemake --sdm conda` in a checkout, which supplies simlib itself.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - charset-normalizer>=3.3
  - jinja2>=3.1
  - joblib>=1.4
  - matplotlib-base>=3.9
  - numba>=0.61
  - numpy>=2.0
  - openpyxl>=3.1
  - pandas>=2.2
  - pillow>=10
  - plotly>=6.0
  - psutil>=5.9
  - pyarrow>=16
  - pydantic>=2.9
  - rich>=13
  - ruamel.yaml>=0.18
  - scikit-learn>=1.8
  - scipy>=1.13
  - seaborn-base>=0.13
  - threadpoolctl>=3.5
