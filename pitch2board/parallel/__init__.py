"""Work in other processes: on this machine through loky, or on a cluster through Dask."""
