"""Stands in for ZeroGPU's package: a decorated generator runs in a forked process, and all that crosses is pickled."""

import multiprocessing
import pickle

forking = multiprocessing.get_context("fork")


def GPU(duration):
    def decorate(generate):
        def work(arguments, sender, stop):
            generator = generate(*pickle.loads(arguments))
            for item in generator:
                if stop.is_set():
                    break
                sender.send([item])
            generator.close()
            sender.send([])

        def call(*arguments):
            print(f"GPU lent for {duration(*arguments)} seconds", flush=True)
            (receiver, sender), stop = forking.Pipe(duplex=False), forking.Event()
            process = forking.Process(target=work, args=(pickle.dumps(arguments), sender, stop), daemon=True)
            process.start()
            sender.close()
            items = iter(receiver.recv, [])
            try:
                for (item,) in items:
                    yield item
            finally:
                stop.set()
                list(items)
                process.join()

        return call

    return decorate
