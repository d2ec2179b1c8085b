from pathlib import Path

from crosswire.data.digits import read_digits
from crosswire.pipeline.job import running
from crosswire.report.features import draw_digit_filters
from crosswire.transfer.digit_filters import learn_filters

with running(snakemake) as job:
    digits = read_digits(job.source_paths(job.settings["source"]))
    draw_digit_filters(
        Path(snakemake.output.figure), learn_filters(digits), digits.pictures.shape[1:]
    )
