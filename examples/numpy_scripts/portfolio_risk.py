"""Out-of-sample risk of minimum-variance portfolios in a factor market with clustered volatility.

Daily returns follow a three-factor model whose market factor is a Student-t GARCH(1,1) process. Covariance
estimators are compared in a rolling backtest, a GARCH model is fitted to the equal-weight index by quasi
maximum likelihood, and its value-at-risk forecasts are tested against historical simulation.
"""

import argparse
import math

import numpy as np

TRADING_DAYS = 252
WINDOW, HOLD = 250, 21
OMEGA, ALPHA, BETA = 2.0e-6, 0.08, 0.90


def make_market(n_days, n_assets, rng):
    shocks = rng.standard_t(7, n_days) * math.sqrt(5 / 7)
    factors = rng.normal(0, 0.005, (n_days, 3))
    variance = OMEGA / (1 - ALPHA - BETA)
    for t, z in enumerate(shocks):
        factors[t, 0] = math.sqrt(variance) * z
        variance = OMEGA + ALPHA * factors[t, 0] ** 2 + BETA * variance
    loadings = rng.normal([1, 0, 0], [0.3, 0.7, 0.7], (n_assets, 3))
    specific = rng.lognormal(np.log(0.013), 0.3, n_assets)
    returns = factors @ loadings.T + specific * rng.standard_normal((n_days, n_assets))
    jumps = rng.random(returns.shape) < 0.002
    returns[jumps] += rng.laplace(0, 0.04, jumps.sum())
    return returns + 3e-4 * loadings[:, 0]


def ledoit_wolf(x):
    x = x - x.mean(axis=0)
    t, n = x.shape
    sample = x.T @ x / t
    target = np.trace(sample) / n * np.eye(n)
    noise = (np.sum(np.einsum("ti,ti->t", x, x) ** 2) / t - np.sum(sample**2)) / t
    weight = min(1.0, noise / np.linalg.norm(sample - target) ** 2)
    return weight * target + (1 - weight) * sample


def clipped(x):
    """Flatten the correlation eigenvalues that lie below the Marchenko-Pastur edge."""
    t, n = x.shape
    values, vectors = np.linalg.eigh(np.corrcoef(x, rowvar=False))
    bulk = values < (1 + math.sqrt(n / t)) ** 2
    values[bulk] = values[bulk].mean()
    corr = (vectors * values) @ vectors.T
    np.fill_diagonal(corr, 1)
    sd = x.std(axis=0, ddof=1)
    return corr * np.outer(sd, sd)


ESTIMATORS = {
    "equal weight": lambda x: np.eye(x.shape[1]),
    "diagonal": lambda x: np.diag(x.var(axis=0)),
    "sample": lambda x: np.cov(x, rowvar=False),
    "Ledoit-Wolf": ledoit_wolf,
    "clipped": clipped,
}


def backtest(returns, estimator):
    realised, weights = [], []
    for start in range(WINDOW, len(returns), HOLD):
        w = np.linalg.solve(estimator(returns[start - WINDOW : start]), np.ones(returns.shape[1]))
        w /= w.sum()
        weights.append(w)
        realised.append(returns[start : start + HOLD] @ w)
    return np.concatenate(realised), np.stack(weights)


def garch_filter(r, alpha, beta, level):
    """Conditional variances (time, candidate) with variance targeting."""
    h = np.empty((r.size,) + np.shape(alpha))
    h[0] = level
    omega = level * (1 - alpha - beta)
    for t in range(1, r.size):
        h[t] = omega + alpha * r[t - 1] ** 2 + beta * h[t - 1]
    return h


def fit_garch(r):
    """Gaussian quasi maximum likelihood on successively finer grids."""
    best, width = np.array([0.12, 0.8]), np.array([0.11, 0.19])
    for _ in range(5):
        a, b = np.meshgrid(*(np.linspace(c - w, c + w, 15) for c, w in zip(best, width)))
        valid = (a > 0) & (b > 0) & (a + b < 0.9987)
        a, b = a[valid], b[valid]
        h = garch_filter(r, a, b, r.var())
        k = np.argmin(np.sum(np.log(h) + r[:, None] ** 2 / h, axis=0))
        best = np.array([a[k], b[k]])
        width *= 0.35
    return best


def ljung_box(x, lags=20):
    n = x.size
    acov = np.fft.irfft(np.abs(np.fft.rfft(x - x.mean(), 2 * n)) ** 2)[: lags + 1]
    return n * (n + 2) * np.sum((acov[1:] / acov[0]) ** 2 / (n - np.arange(1, lags + 1)))


def kupiec(hits, level):
    n, k = hits.size, int(hits.sum())
    ratio = 2 * sum(c * math.log(c / (n * p)) for c, p in ((k, level), (n - k, 1 - level)) if c)
    return math.erfc(math.sqrt(max(ratio, 0) / 2))


def bootstrap_volatility_ratio(a, b, draws, rng, block=20):
    """Circular block bootstrap interval for std(a) / std(b)."""
    ratios = np.empty(draws)
    for d in range(draws):
        index = (rng.integers(a.size, size=(a.size // block, 1)) + np.arange(block)).ravel() % a.size
        ratios[d] = a[index].std() / b[index].std()
    return np.quantile(ratios, [0.025, 0.975])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies history and bootstrap draws")
    scale = parser.parse_args().scale
    rng = np.random.default_rng(1952)
    n_days, n_assets = 2 * WINDOW + max(100, int(7000 * scale)), 60
    returns = make_market(n_days, n_assets, rng)

    print(f"Minimum-variance backtest: {n_assets} assets, {n_days} days, {WINDOW}-day window")
    print("\nestimator       return     vol  Sharpe  drawdown  turnover  leverage")
    results = {}
    for name, estimator in ESTIMATORS.items():
        r, w = backtest(returns, estimator)
        results[name] = r
        wealth = np.cumprod(1 + r)
        drawdown = np.max(1 - wealth / np.maximum.accumulate(wealth))
        mean, vol = r.mean() * TRADING_DAYS, r.std(ddof=1) * math.sqrt(TRADING_DAYS)
        print(
            f"{name:14s} {mean:7.2%} {vol:7.2%} {mean / vol:7.2f} {drawdown:9.1%}"
            f" {np.abs(np.diff(w, axis=0)).sum(axis=1).mean():9.2f} {np.abs(w).sum(axis=1).mean():9.2f}"
        )
    print("\nVolatility relative to the sample estimator (95% block bootstrap)")
    for name in ("Ledoit-Wolf", "clipped"):
        low, high = bootstrap_volatility_ratio(results[name], results["sample"], max(100, int(4000 * scale)), rng)
        print(f"  {name:12s} {results[name].std() / results['sample'].std():.3f} [{low:.3f}, {high:.3f}]")

    split = n_days // 2
    index = returns.mean(axis=1)
    index -= index[:split].mean()
    alpha, beta = fit_garch(index[:split])
    sigma = np.sqrt(garch_filter(index, alpha, beta, index[:split].var()))
    z = index / sigma
    print(f"\nIndex GARCH(1,1): alpha = {alpha:.3f}, beta = {beta:.3f} (market factor {ALPHA:.2f}, {BETA:.2f})")
    print(f"Ljung-Box Q(20) of squares: raw {ljung_box(index**2):.1f}, standardised {ljung_box(z**2):.1f}")
    print(f"Residual kurtosis: {np.mean((z - z.mean()) ** 4) / z.var() ** 2:.2f}")

    windows = np.lib.stride_tricks.sliding_window_view(index[:-1], WINDOW)[split - WINDOW :]
    forecasts = {
        "historical": np.quantile(windows, 0.01, axis=1),
        "GARCH normal": -2.3263 * sigma[split:],
        "GARCH filtered": np.quantile(z[:split], 0.01) * sigma[split:],
    }
    print("\n99% VaR model   mean VaR  breaches    rate  Kupiec p")
    for name, var in forecasts.items():
        hits = index[split:] < var
        print(f"{name:15s} {-var.mean():8.2%} {hits.sum():9d} {hits.mean():7.2%} {kupiec(hits, 0.01):9.3f}")


if __name__ == "__main__":
    main()
