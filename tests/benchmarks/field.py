"""The tools of each field, as people call them: field.py TASK INPUT K. Prints the first variance ratios."""

import json
import sys
import warnings

task, path, k = sys.argv[1], sys.argv[2], int(sys.argv[3])
warnings.simplefilter("ignore")

if task.startswith("scanpy"):
    import scanpy

    cells = scanpy.read_h5ad(path)
    scanpy.pp.normalize_total(cells, target_sum=1e4)
    scanpy.pp.log1p(cells)
    if task == "scanpy-top":
        scanpy.pp.highly_variable_genes(cells, n_top_genes=2000)
    scanpy.pp.pca(cells, n_comps=k)
    figures = cells.uns["pca"]["variance_ratio"]
elif task == "prince":
    import pandas as pd
    import prince

    figures = prince.FAMD(n_components=k).fit(pd.read_csv(path, engine="pyarrow")).percentage_of_variance_ / 100
else:
    import pandas as pd
    from statsmodels.multivariate.pca import PCA

    values = pd.read_csv(path, engine="pyarrow").to_numpy()
    figures = PCA(values, ncomp=k, standardize=False, method="eig", missing="fill-em").rsquare[1:2]
print(json.dumps(figures[:3].tolist()))
