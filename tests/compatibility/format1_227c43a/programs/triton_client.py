"""A client written against the Triton back end of 227c43a: triton_client.py HTTP_ADDRESS.

The server has lookup.plan and totals.plan as models of those names, with the configurations that
lie beside them. Every later release must serve it unchanged.
"""

import sys

import numpy as np
import tritonclient.http as triton

TABLE = np.arange(20, dtype=np.float32).reshape(10, 2)
server = triton.InferenceServerClient(sys.argv[1])


def infer(model, ids, **options):
    tensor = triton.InferInput("ids", list(ids.shape), "INT32")
    tensor.set_data_from_numpy(ids)
    return server.infer(model, [tensor], **options).as_numpy("y")


config = server.get_model_config("lookup")
assert config["max_batch_size"] == 4
assert "dynamic_batching" in config
ids = np.int32([[0, 1, 2], [3, 4, 9]])
assert (infer("lookup", ids) == TABLE[ids]).all()

# Each sequence's state starts at 100, and each request adds a row of the table.
two = np.int32([2])
assert infer("totals", two, sequence_id=1, sequence_start=True).tolist() == [[104, 105]]
assert infer("totals", two, sequence_id=2, sequence_start=True).tolist() == [[104, 105]]
assert infer("totals", two, sequence_id=1, sequence_end=True).tolist() == [[108, 110]]
assert infer("totals", two, sequence_id=2, sequence_end=True).tolist() == [[108, 110]]
