func.func @main(%a: tensor<f32>) -> tensor<f32> {
  %r = stablehlo.abs %a : tensor<f32> loc("m.py":-9:1)
  return %r : tensor<f32>
}
