"""Plays a Mealy machine, and prints the round trips: daemon.py MODEL.json ADDRESS JOB BATCH"""

import json
import os
import queue
import sys
from pathlib import Path

import grpc

sys.path.append(str(Path(__file__).resolve().parents[1] / "proto"))
pb, services = grpc.protos_and_services("myhill/v1/jobs.proto")

path, address, job, batch_size = sys.argv[1:]
model = json.loads(Path(path).read_text())
moves = {(t["from"], t["input"]): (t["to"], t["output"]) for t in model["transitions"]}

daemon = services.JobServiceStub(grpc.insecure_channel(address))
token = [("authorization", f"Bearer {os.environ['MYHILL_TOKEN']}")]
outbox: queue.Queue[object] = queue.Queue()
hello = {"job_id": int(job), "system": True, "batch_size": int(batch_size)}
outbox.put(pb.AttachRequest(hello=hello))
trips = 0
for message in daemon.Attach(iter(outbox.get, None), metadata=token):
    answers = []
    for query in message.batch.queries:
        if query.reset:
            state = model["initial"][0]
        outputs = []
        for name in query.inputs:
            state, output = moves[state, name]
            outputs.append(output)
        answers.append({"outputs": outputs})
    if answers:
        trips += 1
        outbox.put(pb.AttachRequest(turn=message.turn, answers={"answers": answers}))
outbox.put(None)
print(trips)
