# conda-forge's compilers write their own folder into everything that they link.
file(RPATH_REMOVE FILE "${FILE}")
