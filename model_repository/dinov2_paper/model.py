from digvideo_server.local.onnx_model import OnnxModel

TritonPythonModel = OnnxModel
