"""Drift, migration and local adaptation along a chain of coastal populations.

A Wright-Fisher stepping-stone model is run for unlinked biallelic loci, a few of which are under selection
along an environmental gradient. Diploid individuals are then genotyped, with missing calls, and analysed like
field data: diversity, Weir-Cockerham F_ST, isolation by distance, PCA and a genotype-environment scan.
"""

import argparse
from dataclasses import dataclass

import numpy as np


@dataclass
class Model:
    n_demes: int = 16
    migration: float = 0.04
    mutation: float = 1e-5
    selection: float = 0.03
    generations: int = 350
    sample_size: int = 24


def migration_matrix(n, rate):
    """Backward migration matrix, with a partial barrier halfway along the coast."""
    links = np.full(n - 1, rate / 2)
    links[n // 2 - 1] *= 0.25
    matrix = np.diag(links, 1) + np.diag(links, -1)
    np.fill_diagonal(matrix, 1 - matrix.sum(axis=1))
    return matrix


def simulate(model, sizes, env, n_loci, selected, rng):
    freq = np.tile(rng.beta(0.8, 0.8, n_loci), (model.n_demes, 1))
    freq[:, selected] = rng.uniform(0.3, 0.7, selected.size)
    mixing = migration_matrix(model.n_demes, model.migration)
    s = model.selection * np.outer(env, rng.choice([-1, 1], selected.size))
    copies = 2 * sizes[:, None]
    history = []
    for generation in range(model.generations):
        if generation % 10 == 0:
            mean = freq.mean(axis=0)
            history.append((generation, np.mean(2 * mean * (1 - mean))))
        p = freq[:, selected]
        freq[:, selected] = p * (1 + s) / (1 + s * p)
        freq = mixing @ freq
        freq += model.mutation * (1 - 2 * freq)
        np.clip(freq, 0, 1, out=freq)
        freq = rng.binomial(copies, freq) / copies
    return freq, np.array(history)


def genotype(freq, n, rng):
    """Allele dosages (deme, individual, locus); NaN marks a failed call."""
    calls = rng.binomial(2, freq[:, None, :], size=(freq.shape[0], n, freq.shape[1])).astype(float)
    failure = rng.beta(1, 25, freq.shape[1])
    calls[rng.random(calls.shape) < failure] = np.nan
    return calls


def weir_cockerham(n, p, het):
    """Per-locus numerator and denominator of theta (Weir & Cockerham 1984)."""
    r = n.shape[0]
    total = n.sum(axis=0)
    nbar = total / r
    nc = (total - (n**2).sum(axis=0) / total) / (r - 1)
    pbar = np.average(p, axis=0, weights=n)
    hbar = np.average(het, axis=0, weights=n)
    s2 = (n * (p - pbar) ** 2).sum(axis=0) / ((r - 1) * nbar)
    within = pbar * (1 - pbar) - (r - 1) / r * s2
    a = nbar / nc * (s2 - (within - hbar / 4) / (nbar - 1))
    b = nbar / (nbar - 1) * (within - (2 * nbar - 1) / (4 * nbar) * hbar)
    return a, a + b + hbar / 2


def mantel(x, y, permutations, rng):
    upper = np.triu_indices_from(x, k=1)
    observed = np.corrcoef(x[upper], y[upper])[0, 1]
    exceed = 0
    for _ in range(permutations):
        order = rng.permutation(len(x))
        exceed += np.corrcoef(x[np.ix_(order, order)][upper], y[upper])[0, 1] >= observed
    return observed, (exceed + 1) / (permutations + 1)


def pca(calls):
    x = calls.reshape(-1, calls.shape[-1]).copy()
    p = np.nanmean(x, axis=0) / 2
    x -= 2 * p
    x /= np.sqrt(2 * p * (1 - p))
    x[np.isnan(x)] = 0
    values, vectors = np.linalg.eigh(x @ x.T / x.shape[1])
    return values[::-1] / values.sum(), vectors[:, ::-1]


def environment_scan(p, env):
    """Correlation of frequency with environment after whitening by the shared population history."""
    mean = p.mean(axis=0)
    z = ((p - mean) / np.sqrt(mean * (1 - mean)))[:-1]
    chol = np.linalg.cholesky(np.cov(z))
    z = np.linalg.solve(chol, z)
    e = np.linalg.solve(chol, env[:-1])
    return np.abs(e @ z) / (np.linalg.norm(e) * np.linalg.norm(z, axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies loci and resampling effort")
    scale = parser.parse_args().scale
    rng = np.random.default_rng(1943)
    model = Model()
    n_loci, n_resamples = max(100, int(2000 * scale)), max(49, int(1999 * scale))
    sizes = rng.integers(150, 500, model.n_demes)
    position = np.cumsum(rng.uniform(20, 40, model.n_demes))
    env = np.sin(position / 55) + position / 400
    env = (env - env.mean()) / env.std()
    selected = rng.choice(n_loci, n_loci // 50, replace=False)
    freq, history = simulate(model, sizes, env, n_loci, selected, rng)

    calls = genotype(freq, model.sample_size, rng)
    pooled = np.nanmean(calls, axis=(0, 1)) / 2
    keep = (np.minimum(pooled, 1 - pooled) > 0.05) & (np.isnan(calls).mean(axis=(0, 1)) < 0.1)
    calls = calls[:, :, keep]
    adaptive = np.isin(np.flatnonzero(keep), selected)
    n = np.isfinite(calls).sum(axis=1)
    p = np.nansum(calls, axis=1) / (2 * n)
    het = (calls == 1).sum(axis=1) / n
    expected = 2 * p * (1 - p) * 2 * n / (2 * n - 1)

    num, den = weir_cockerham(n, p, het)
    draws = rng.integers(num.size, size=(n_resamples, num.size))
    low, high = np.percentile(num[draws].sum(axis=1) / den[draws].sum(axis=1), [2.5, 97.5])
    pairwise = np.zeros((model.n_demes, model.n_demes))
    for i, j in zip(*np.triu_indices(model.n_demes, 1)):
        a, total = weir_cockerham(*(v[[i, j]][:, ~adaptive] for v in (n, p, het)))
        pairwise[i, j] = pairwise[j, i] = a.sum() / total.sum()
    r, p_value = mantel(np.abs(position[:, None] - position), pairwise / (1 - pairwise), n_resamples, rng)
    explained, scores = pca(calls)
    pc1_r = abs(np.corrcoef(scores[:, 0], np.repeat(position, model.sample_size))[0, 1])
    decay = np.polyfit(history[:, 0], np.log(history[:, 1]), 1)[0]

    print(f"Stepping-stone model: {model.n_demes} demes, {n_loci} loci, {model.generations} generations")
    print(f"Loci passing filters: {keep.sum()} ({adaptive.sum()} adaptive)")
    print("\ndeme     N     km    env     Ho     He    F_IS")
    for d in range(0, model.n_demes, 2):
        ho, he = het[d].mean(), expected[d].mean()
        print(f"{d + 1:4d} {sizes[d]:5d} {position[d]:6.0f} {env[d]:6.2f} {ho:6.3f} {he:6.3f} {1 - ho / he:7.3f}")
    print(f"\nNe from loss of diversity: {-0.5 / decay:.0f} (census {sizes.sum()})")
    print(f"Global F_ST: {num.sum() / den.sum():.4f} (95% CI {low:.4f} to {high:.4f})")
    print(f"F_ST at adaptive loci: {num[adaptive].sum() / den[adaptive].sum():.4f}")
    print(f"Isolation by distance: Mantel r = {r:.3f}, p = {p_value:.4f}")
    print("Variance on PC1-4: " + ", ".join(f"{v:.1%}" for v in explained[:4]))
    print(f"|r| between PC1 and position: {pc1_r:.3f}\n")
    for name, score in (("F_ST outliers", num / den), ("Environment scan", environment_scan(p, env))):
        top = np.argsort(score)[-max(1, score.size // 40) :]
        print(f"{name}: {adaptive[top].sum()} adaptive loci among the top {top.size}")


if __name__ == "__main__":
    main()
