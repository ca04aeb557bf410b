# Debian's GDCM package prints a page about each of its tools that is not installed. None is needed.
set(CMAKE_MESSAGE_LOG_LEVEL WARNING)
list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_SOURCE_DIR}/cmake)
drrkit_require(Deflate libdeflate-dev)
drrkit_require(ITK libinsighttoolkit5-dev COMPONENTS ITKGDCM ITKIOMeshVTK ITKNrrdIO)
drrkit_require(nlohmann_json nlohmann-json3-dev CONFIG)
drrkit_require(OpenJP2 libopenjp2-7-dev)
drrkit_require(PNG libpng-dev)
drrkit_require(TIFF libtiff-dev)
drrkit_require(ZLIB zlib1g-dev)

# For libraries whose package files are absent, or differ from one system to the next.
function(drrkit_require_library name header debian_package)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    drrkit_missing(lib${name} ${debian_package})
  endif()
  add_library(external::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(external::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                                                     INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()
drrkit_require_library(assimp assimp/scene.h libassimp-dev)
drrkit_require_library(gif gif_lib.h libgif-dev)
drrkit_require_library(pugixml pugixml.hpp libpugixml-dev)
drrkit_require_library(turbojpeg turbojpeg.h libturbojpeg0-dev)
drrkit_require_library(webp webp/decode.h libwebp-dev)

# What jobs needs too. Each of the two links a hidden copy, so that neither exports it.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(drrkit_io_common STATIC ${common_sources})
set_target_properties(drrkit_io_common PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(drrkit_io_common PRIVATE ${PROJECT_SOURCE_DIR}/geometry/include)
target_link_libraries(drrkit_io_common PRIVATE drrkit_support PNG::PNG TIFF::TIFF ZLIB::ZLIB)

# ITK carries an Eigen of its own, which clashes with the real one: its include path stays in this target.
add_library(drrkit_io_itk OBJECT src/itk/codecs.cpp src/itk/dicom_writer.cpp src/itk/legacy_vtk.cpp src/itk/nrrd.cpp src/itk/vtp.cpp)
set_target_properties(drrkit_io_itk PROPERTIES UNITY_BUILD ON)
target_include_directories(drrkit_io_itk SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_include_directories(drrkit_io_itk PRIVATE include)
target_link_libraries(drrkit_io_itk PRIVATE drrkit_support ${ITK_LIBRARIES} external::pugixml ZLIB::ZLIB)

# Three units, because Eigen and the standard library take longer to parse than these files do.
file(GLOB voxel_sources CONFIGURE_DEPENDS src/*.cpp src/arrays/*.cpp src/results/*.cpp)
file(GLOB dicom_sources CONFIGURE_DEPENDS src/dicom/*.cpp)
file(GLOB text_sources CONFIGURE_DEPENDS src/cameras/*.cpp src/meshes/*.cpp src/text/*.cpp)
drrkit_library(io ${voxel_sources} ${dicom_sources} ${text_sources})
set_target_properties(drrkit_io PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${voxel_sources} PROPERTIES UNITY_GROUP voxels)
set_source_files_properties(${dicom_sources} PROPERTIES UNITY_GROUP dicom)
set_source_files_properties(${text_sources} PROPERTIES UNITY_GROUP text)
target_link_libraries(drrkit_io PUBLIC drrkit::geometry
                                PRIVATE $<BUILD_INTERFACE:drrkit_io_itk> $<BUILD_INTERFACE:drrkit_io_common>
                                        nlohmann_json::nlohmann_json Deflate::Deflate OpenJP2::OpenJP2
                                        PNG::PNG TIFF::TIFF ZLIB::ZLIB external::assimp external::gif
                                        external::pugixml external::turbojpeg external::webp)
