"""The estimators of digits.py, as they are, on a Dask cluster.

    python docs/examples/cluster.py [--scheduler ADDRESS] [--rows N]

With no address, this starts two worker processes on the loopback interface, and stops them
afterwards. The workers of any other cluster need ctp installed.
"""

import argparse
import time
from contextlib import contextmanager

import cloudpickle
import dask
import dask.array as da
import digits
import numpy as np
from digits import PCA, KMeans, RidgeClassifier, StandardScaler, analyse, load
from distributed import Client, LocalCluster

import ctp

# The workers need no copy of this module: its functions travel with their code.
cloudpickle.register_pickle_by_value(digits)

FEATURES, CLASSES = 64, 10


@contextmanager
def connect(address=None, **options):
    """Make a cluster Dask's scheduler: the one at `address`, or a local one with `options`."""
    if address is not None:
        with Client(address) as client:
            yield client
        return
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # Even with no dashboard, the scheduler serves its health over HTTP.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def generate(backend, rows, chunk_rows=32_768):
    """Return mixtures of ten patterns, and the strongest in each. On Dask, nothing is made yet."""
    xp, rng = ctp.namespace(backend), ctp.random.Generator(backend, seed=0)
    patterns = ctp.evaluate(rng.normal((CLASSES, FEATURES)))
    with dask.config.set({"array.chunk-size": chunk_rows * CLASSES * 4}):
        weights = rng.uniform((rows, CLASSES))
    return weights @ patterns, xp.argmax(weights, axis=1)


def fit(X, y, n_iter=5):
    """Fit all four estimators, and return the k-means centres and the classifier's accuracy."""
    xp = ctp.namespace(X, y)
    scaled = StandardScaler().fit(X).transform(X)
    reduced = PCA(CLASSES).fit(scaled).transform(scaled)
    kmeans = KMeans(CLASSES, n_iter=n_iter).fit(reduced)
    right = RidgeClassifier(CLASSES).fit(reduced, y).predict(reduced) == y
    return ctp.to_array(kmeans.cluster_centers_), float(xp.mean(xp.astype(right, xp.float64)))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scheduler", metavar="ADDRESS", help="such as tcp://HOST:8786")
    parser.add_argument("--rows", type=int, default=500_000, help="of generated data")
    options = parser.parse_args(arguments)

    *data, y_test = load()
    reference = analyse(*data)
    with connect(options.scheduler) as client:
        print(f"{len(client.nthreads())} workers at {client.scheduler.address}")

        results = analyse(*(da.from_array(x, chunks=500) for x in data))
        accuracy = np.mean(results["predictions"] == y_test)
        difference = max(np.max(np.abs(results[key] - reference[key])) for key in reference)
        print(f"digits: accuracy {accuracy:.2%}, within {difference:.1e} of NumPy")

        X, y = generate("dask", options.rows)
        start = time.perf_counter()
        _, accuracy = fit(X, y)
        print(
            f"generated: {X.nbytes / 2**20:.0f} MiB in {X.npartitions} chunks, "
            f"accuracy {accuracy:.2%}, {time.perf_counter() - start:.1f} s"
        )


if __name__ == "__main__":
    main()
