"""The model file, its schema and migrations, and ONNX export."""
