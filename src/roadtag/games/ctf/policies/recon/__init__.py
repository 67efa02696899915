"""`recon`: the baseline for mixed teams."""
