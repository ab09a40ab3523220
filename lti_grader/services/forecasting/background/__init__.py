"""Services that only workers run. They may load scikit-learn and Numba; the web app never imports them."""
