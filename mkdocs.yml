site_name: npx
site_description: NumPy's interface, fused and threaded, on GPUs and differentiable
site_dir: build/site
use_directory_urls: false  # so that the pages also open straight from the disk
hooks: [tools/site_pages.py]
watch: [README.md, CONTRIBUTING.md]

theme:
  name: mkdocs
  highlightjs: false  # it would come from the network; Pygments colours the code instead

markdown_extensions:
  - codehilite: {noclasses: true, guess_lang: false}
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Install: install.md
  - Tutorial: tutorial.md
  - Coming from:
      - NumPy: numpy.md
      - JAX: jax.md
      - PyTorch: pytorch.md
      - MXNet: mxnet.md
  - Topics:
      - Gradients: autograd.md
      - GPUs and user kernels: gpu.md
      - Profiling: profiling.md
      - Optimisers: optimizers.md
      - Random numbers: random.md
      - Files: files.md
      - Other libraries: interoperability.md
      - Dask and MPI: distributed.md
  - What to expect:
      - Differences from NumPy: differences.md
      - Limits and faults: limits.md
      - Performance: performance.md
      - Accuracy: accuracy.md
  - Reference:
      - npx: reference/npx.md
      - The array: reference/array.md
      - np: coverage.md
      - np.random: reference/random.md
      - Operators and npx.image: operators.md
      - npx.autograd: reference/autograd.md
      - npx.optimizer: reference/optimizer.md
      - npx.distributed: reference/distributed.md
      - npx.testing: reference/testing.md
  - Maintaining:
      - Architecture: architecture.md
      - Contributing: contributing.md
