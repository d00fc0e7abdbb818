"""Fit the codebooks that the collections' indexers ship, on photos and on drawn clutter.

No picture of the benchmark's objects is among them. Every index is stale afterwards.
"""

import faiss
import numpy as np

from benchmarks.sets import Bench, parser_for
from findling.grouping.indexing import codes as regions
from findling.grouping.indexing.groups import distinct_groups
from findling.grouping.statistics import BINS, TINTS
from findling.matching.indexing import codes as jets
from findling.matching.indexing.indexer import JetIndexer, worth
from findling.pipeline.indexing.index import Index
from findling.pipeline.recogniser import Recogniser
from findling.shared.backgrounds import background, clutter
from findling.shared.context import Context
from findling.shared.pictures import read_scene
from findling.shared.products import Scene

SIZE = 800, 600
WORDS = 1024


def scenes(bench):
    rng = np.random.default_rng(0)
    books = sorted((bench.source / "data" / "books").rglob("*.jpg"))
    for file in [*bench.backgrounds, *books]:
        yield Scene(background(SIZE, [read_scene(file).pixels], rng))
    for _ in range(40):
        yield Scene(clutter(SIZE, rng))


def principal_axes(vectors, count):
    return np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1][:, :count]


def dealt(axes, turned, parts):
    """The axes in an order that gives each part a like share of the variance."""
    order = np.argsort(-turned.var(axis=0)).reshape(-1, parts)
    order[1::2] = order[1::2, ::-1]
    return axes[:, order.T.ravel()]


def k_means(vectors, count):
    clusters = faiss.Kmeans(vectors.shape[1], count, niter=10, max_points_per_centroid=100, seed=1)
    clusters.train(np.ascontiguousarray(vectors, np.float32))
    return clusters


def book(name, mean, axes, turned, parts):
    words = [k_means(part, 256).centroids for part in np.split(turned, parts, axis=1)]
    return {f"{name}.mean": mean, f"{name}.axes": axes, f"{name}.words": np.array(words)}


def jet_arrays(vectors):
    mean = vectors.mean(axis=0)
    axes = principal_axes(vectors - mean, 54)
    axes = dealt(axes, (vectors - mean) @ axes, 9)
    turned = np.ascontiguousarray((vectors - mean) @ axes, np.float32)
    vocabulary = k_means(turned, WORDS)
    residues = turned - vocabulary.centroids[vocabulary.assign(turned)[1]]
    return book("jets", mean, axes, residues, 9) | {"vocabulary": vocabulary.centroids}


def region_arrays(histograms, signatures):
    rarities = (histograms.mean(axis=0) + 1e-3) ** -0.5
    by_tint = np.eye(BINS)[:, np.argsort(np.arange(BINS) % len(TINTS), kind="stable")]
    roots = regions.unit(np.sqrt(histograms * rarities)) @ by_tint
    mean, cover = signatures.mean(axis=0), np.arange(signatures.shape[1]) % 4 == 3
    mean = np.where(cover, np.tile(mean.reshape(24, -1).mean(axis=0), 24), 0)
    centred = signatures - mean
    axes = np.hstack([principal_axes(centred * cover, 24), principal_axes(centred * ~cover, 72)])
    axes = dealt(axes, centred @ axes, 24)
    colours = book("colours", np.zeros(BINS), by_tint, roots, 16)
    return colours | book("signatures", mean, axes, centred @ axes, 24) | {"rarities": rarities}


def main():
    arguments = parser_for(__doc__).parse_args()
    index, recogniser, kept, groups = Index(), Recogniser(), [], []
    for scene in scenes(Bench(arguments.source, arguments.work)):
        features = index.features(scene, SIZE, Context())
        kept.append(jets.weighted(features.jets[np.argsort(-worth(features))[: JetIndexer.points]]))
        groups.append(distinct_groups(recogniser.segment(scene, Context()), 170)[:2])
    fitted = {
        jets.CODEBOOK: jet_arrays(np.concatenate(kept)),
        regions.CODEBOOK: region_arrays(*map(np.concatenate, zip(*groups, strict=True))),
    }
    for file, arrays in fitted.items():
        np.savez_compressed(file, **{name: array.astype(np.float16) for name, array in arrays.items()})
        print(f"{file}: {file.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
