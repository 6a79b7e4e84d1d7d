"""Requests to Triton through tritonclient, over either protocol."""

import tritonclient.grpc
import tritonclient.http
from tritonclient.utils import np_to_triton_dtype

PROTOCOLS = {"http": tritonclient.http, "grpc": tritonclient.grpc}


class Client:
    def __init__(self, protocol, address):
        self.library = PROTOCOLS[protocol]
        self.connection = self.library.InferenceServerClient(address)

    def tensors(self, inputs):
        tensors = []
        for name, array in inputs.items():
            tensor = self.library.InferInput(
                name, list(array.shape), np_to_triton_dtype(array.dtype)
            )
            tensor.set_data_from_numpy(array)
            tensors.append(tensor)
        return tensors

    def result(self, model, inputs, outputs=None, **options):
        wanted = outputs and [self.library.InferRequestedOutput(name) for name in outputs]
        return self.connection.infer(model, self.tensors(inputs), outputs=wanted, **options)

    def y(self, model, inputs, **options):
        return self.result(model, inputs, **options).as_numpy("y")

    def version_of(self, result):
        response = result.get_response()
        return int(
            response["model_version"] if isinstance(response, dict) else response.model_version
        )
