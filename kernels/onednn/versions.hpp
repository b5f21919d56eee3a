// The calls that differ between oneDNN 2 and 3.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

namespace gpuworth::onednn {

#if DNNL_VERSION_MAJOR >= 3
using PoolingForward = dnnl::pooling_forward;
using PoolingBackward = dnnl::pooling_backward;
#else
using PoolingForward = dnnl::pooling_v2_forward;
using PoolingBackward = dnnl::pooling_v2_backward;
#endif

// Strict fp32, whatever ONEDNN_DEFAULT_FPMATH_MODE says.
inline dnnl::primitive_attr attributes(bool relu = false) {
  dnnl::post_ops after;
#if DNNL_VERSION_MAJOR >= 3
  if (relu) after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
#else
  if (relu) after.append_eltwise(1, dnnl::algorithm::eltwise_relu, 0, 0);
#endif
  dnnl::primitive_attr all;
  all.set_post_ops(after);
  all.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return all;
}

template <typename Primitive, typename... Arguments>
typename Primitive::primitive_desc describe(const dnnl::engine& engine,
                                            const dnnl::primitive_attr& attributes,
                                            const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR >= 3
  return {engine, arguments..., attributes};
#else
  return {typename Primitive::desc(arguments...), attributes, engine};
#endif
}

template <typename Primitive, typename Hint, typename... Arguments>
typename Primitive::primitive_desc describe_backward(const dnnl::engine& engine, const Hint& forward,
                                                     const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR >= 3
  return {engine, arguments..., forward, attributes()};
#else
  return {typename Primitive::desc(arguments...), attributes(), engine, forward};
#endif
}

}  // namespace gpuworth::onednn
