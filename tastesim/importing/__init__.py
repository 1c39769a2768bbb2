"""Reading files in: `pipeline` takes them through `readers`, `layout`, `extract` and `load`."""
