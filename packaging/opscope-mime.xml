<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <icon name="opscope"/>
    <glob pattern="*.onnx"/>
    <glob pattern="*.onnxtxt"/>
  </mime-type>
  <mime-type type="application/x-paddle-model">
    <comment>PaddlePaddle model</comment>
    <icon name="opscope"/>
    <glob pattern="*.pdmodel"/>
    <glob pattern="*.pdiparams"/>
    <glob pattern="__model__"/>
  </mime-type>
</mime-info>
