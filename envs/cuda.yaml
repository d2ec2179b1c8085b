# For `--sdm conda` with `device: cuda`: cpu.yaml and CuPy, for the CUDA that conda finds here.
# On a submitting node without a driver, name it as in `CONDA_OVERRIDE_CUDA=13.0`.
channels: [conda-forge]
dependencies:
  - python =3.12
  - cupy >=14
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
