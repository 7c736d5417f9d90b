"""Times one figure of a finished result of ours, by shrink or by matplotlib; see harness.py.

matplotlib draws the same numbers in its quickest plain way, with no names or key, at our size and resolution.
"""

import io
from typing import Any

from harness import SPEC, best, need, write
from job import read_job

np, shrink = need("numpy"), need("shrink")

name, extension = SPEC["figure"].split(".")
job, _ = read_job()
result = shrink.cv(job.x, job.y, alpha=job.alphas, lambdas=job.grids[-1])


def ours() -> Any:
    figure = result.plot(name, *((job.x, job.y) if name == "residuals" else ()))
    return figure.svg() if extension == "svg" else figure.png()


def theirs() -> bytes:
    figure = need("matplotlib.figure").Figure((6.4, 4))
    axes = figure.subplots()
    if name == "paths":
        slopes = result.models.coefficients.T
        lines = np.stack(np.broadcast_arrays(np.log(result.models.at), slopes[slopes.any(axis=1)]), axis=-1)
        axes.add_collection(need("matplotlib.collections").LineCollection(lines))
        axes.autoscale()
    elif name == "cv":
        axes.errorbar(np.log(result.lambdas[0]), result.mean[0], result.se[0], fmt=".")
    elif name == "map":
        figure.colorbar(axes.imshow(result.mean, aspect="auto"))
    else:
        fitted = result.predict(job.x)
        axes.plot(fitted, job.y - fitted, ".")
    content = io.BytesIO()
    figure.savefig(content, format=extension, dpi=300)
    return content.getvalue()


draw = ours if SPEC["tool"] == "shrink" else theirs
draw()  # loads modules and fonts
write(best(draw)[0])
