// A vendor library that is loaded at run time, so that the module loads where the library is missing.
#pragma once

#include <string>

// A member that holds the function of this name from the member `library`, with the type in the vendor's
// header.
#define GPUWORTH_IMPORT(name) \
  decltype(&::name) name = library.function<decltype(::name)>(#name)  // NOLINT(bugprone-macro-parentheses)

namespace gpuworth::nvidia {

struct LibraryFile {
  std::string path;
  int major = 0, minor = 0, patch = 0;

  std::string version() const {
    return std::to_string(major) + "." + std::to_string(minor) + "." + std::to_string(patch);
  }
};

}  // namespace gpuworth::nvidia
