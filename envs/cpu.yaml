# For `--sdm conda`. crosswire itself is not listed: jobs import the copy that runs the workflow.
channels: [conda-forge]
dependencies:
  - python =3.12
  - jinja2
  - markdown-it-py
  - matplotlib-base
  - mmh3 >=5
  - numba
  - numpy >=2
  - pandas
  - pillow
  - pip
  - pooch
  - pydantic >=2.10
  - pyyaml
  - scikit-learn
  - scipy
  - statsmodels
  - threadpoolctl
  - tqdm
  # The wheels bring their own codecs, so that patches equal those of a pip installation.
  - pip:
      - av
      - pi-heif
      - soundfile
      - soxr
