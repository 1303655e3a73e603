"""Learns an object in this process, a bounded queue: learn.py ADDRESS"""

import os
import queue
import sys
from collections.abc import Callable
from pathlib import Path

import grpc

# Compiles the API on the fly. `python -m grpc_tools.protoc` does it ahead of time.
sys.path.append(str(Path(__file__).resolve().parents[2] / "proto"))
pb, services = grpc.protos_and_services("myhill/v1/jobs.proto")

INPUTS: dict[str, Callable[[queue.Queue[str]], object]] = {
    "put a": lambda q: q.put_nowait("a"),
    "put b": lambda q: q.put_nowait("b"),
    "get": lambda q: q.get_nowait(),
}


def step(system: queue.Queue[str], name: str) -> str:
    try:
        return str(INPUTS[name](system))
    except (queue.Empty, queue.Full) as error:
        return type(error).__name__


# Without an authority, grpcio sends a Unix socket's path as the host's name.
channel = grpc.insecure_channel(sys.argv[1], [("grpc.default_authority", "localhost")])
daemon = services.JobServiceStub(channel)
token = [("authorization", f"Bearer {os.environ.get('MYHILL_TOKEN')}")]

spec = {"name": "queue.Queue", "client": {"inputs": list(INPUTS)}}
job = daemon.CreateJob(pb.CreateJobRequest(spec=spec), metadata=token).job

outbox: queue.Queue[object] = queue.Queue()
outbox.put(pb.AttachRequest(hello={"job_id": job.id, "system": True, "batch_size": 32}))
for message in daemon.Attach(iter(outbox.get, None), metadata=token):
    if message.HasField("job"):
        job = message.job
        continue
    answers = []
    for query in message.batch.queries:
        if query.reset:
            system: queue.Queue[str] = queue.Queue(maxsize=2)
        answers.append({"outputs": [step(system, name) for name in query.inputs]})
    outbox.put(pb.AttachRequest(turn=message.turn, answers={"answers": answers}))
outbox.put(None)

if job.state != pb.JOB_STATE_FINISHED:
    sys.exit(job.error)
request = pb.GetModelRequest(job_id=job.id, format=pb.MODEL_FORMAT_DOT)
for part in daemon.GetModel(request, metadata=token):
    print(part.dot, end="")
