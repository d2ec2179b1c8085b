usage:
  mandatory-flags:
    desc: >-
      Install the crosswire package beside Snakemake first, with `pip install .` in a clone.
      The workflow notices changed settings and code by itself.
    flags: --rerun-triggers mtime --rerun-incomplete
  software-stack-deployment:
    conda: true
  report: true
