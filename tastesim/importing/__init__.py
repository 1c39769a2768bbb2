"""Files in and out. An import goes through `parsing`, `layout`, `extracting` and `loading`."""
