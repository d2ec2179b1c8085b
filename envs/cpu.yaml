# For `--sdm conda`. crosswire itself is not listed: jobs import the copy that runs the workflow.
channels: [conda-forge]
dependencies:
  - python =3.12
  - jinja2 >=3.1
  - matplotlib-base >=3.11
  - mmh3 >=5.0
  - numba >=0.61.2
  - numpy >=2.2
  - pandas >=2.3
  - pillow >=11.3
  - pip >=23.2
  - pydantic >=2.12.2
  - pyyaml >=6.0.1
  - requests >=2.32.2
  - scikit-learn >=1.6
  - scipy >=1.14.1
  - statsmodels >=0.14.6
  - tabulate >=0.9
  - threadpoolctl >=3.5
  - urllib3 >=2.2.2
  - webencodings >=0.5.1
  # The wheels bring their own codecs, so that patches equal those of a pip installation.
  - pip:
      - av>=14.0.1
      - edfio>=0.4.18
      - filelock>=4.7
      - imagecodecs>=2026.3.6
      - pillow-heif>=1.6
      - pyarrow>=19.0.1
      - python-calamine>=0.12
      - soundfile>=0.13
      - soxr>=0.5.0.post1
      - tifffile>=2026.3.3
