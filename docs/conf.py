import logging

from hubkit import __version__

# The theme's code styles turn on logging at INFO, where faiss reports each library it tries.
logging.getLogger("faiss").setLevel(logging.WARNING)

project = "hubkit"
release = __version__
author = copyright = "the hubkit developers"

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "within_subsection_order": "FileNameSortKey",
    # An example's results depend on the library too, so an unchanged one is run again.
    "run_stale_examples": True,
    "capture_repr": (),
    "image_srcset": ["2x"],
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": 3600,
    "show_signature": False,
}
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "code"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
# Members of these bases are described once, on the base, or by scikit-learn.
BASES = """
    NeighborClassifier Reducer BaseEstimator ClassifierMixin RegressorMixin ClusterMixin
    OutlierMixin TransformerMixin OneToOneFeatureMixin ClassNamePrefixFeaturesOutMixin
    _SetOutputMixin _MetadataRequester BaseException tuple
"""
REQUESTS = ", ".join(f"set_{name}_request" for name in ("fit", "score", "transform", "predict"))
autodoc_default_options = {
    "members": True,
    "inherited-members": ", ".join(BASES.split()),
    "exclude-members": REQUESTS,
}
# Sphinx's own fields drop the underscore of `classes_`, and garble entries with several names.
napoleon_use_param = False
napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"
html_theme = "furo"
html_title = "hubkit"
