# One library plays the driver, the runtime, cuBLAS, cuSOLVER and the plugin, under each of their names.
file(GLOB stand_in CONFIGURE_DEPENDS *.cpp)
file(GLOB plugin CONFIGURE_DEPENDS "${root}/cuda/*.cpp" "${root}/cuda/*.cu")
set_source_files_properties(${plugin} PROPERTIES LANGUAGE CXX)

add_library(pca_stand_in MODULE ${stand_in} ${plugin})
set_target_properties(pca_stand_in PROPERTIES PREFIX "" UNITY_BUILD_MODE GROUP)
set_source_files_properties(${plugin} PROPERTIES UNITY_GROUP plugin)
set_source_files_properties(${stand_in} PROPERTIES UNITY_GROUP stand_in)
target_include_directories(pca_stand_in PRIVATE . "${root}/cuda")
target_include_directories(pca_stand_in SYSTEM PRIVATE "${PCA_CUDA_HEADERS}")
# So that the suites' small matrices reach cuSOLVER, and the smallest the host.
target_compile_definitions(pca_stand_in PRIVATE PCA_SMALL_ORDER=4)
target_compile_options(pca_stand_in PRIVATE $<$<BOOL:${PCA_PREBUILT}>:-O2>)
target_link_options(pca_stand_in PRIVATE LINKER:--exclude-libs,ALL,-Bsymbolic,-z,nodelete)

foreach(name libcuda.so.1 libnvJitLink.so.13 libcublasLt.so.13 libcublas.so.13 libcusparse.so.12 libcusolver.so.12
             pca_cuda13.so)
  file(CREATE_LINK pca_stand_in.so "${CMAKE_CURRENT_BINARY_DIR}/${name}" SYMBOLIC)
endforeach()
