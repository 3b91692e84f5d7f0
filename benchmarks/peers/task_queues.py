"""No-op tasks on Celery, Dramatiq and Huey. `PEER` names the one to set up.

Run as a program, it enqueues that many tasks. Each worker process notes when it has run another
hundred, as Polyphony's does.
"""

import os
import sys

from benchmarks.handlers.noting import note

PEER, REDIS = os.environ["PEER"], os.environ["REDIS_URL"]

if PEER == "celery":
    from celery import Celery

    app = Celery(broker=REDIS)
    app.conf.update(task_acks_late=True, task_ignore_result=True, worker_prefetch_multiplier=1000)
    send = app.task(name="note")(note).delay
elif PEER == "dramatiq":
    import dramatiq
    from dramatiq.brokers.redis import RedisBroker

    dramatiq.set_broker(RedisBroker(url=REDIS, middleware=[]))
    send = dramatiq.actor(note).send
else:
    from huey import SqliteHuey

    app = SqliteHuey(filename=f"{os.environ['NOTES']}.db", results=False, fsync=False)
    send = app.task()(note)

if __name__ == "__main__":
    for _ in range(int(sys.argv[1])):
        send()
