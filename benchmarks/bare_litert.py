"""The floor for start-up: run the model that is named once on LiteRT, say so, and wait."""

import sys

from ai_edge_litert.interpreter import Interpreter

if __name__ == "__main__":
    interpreter = Interpreter(sys.argv[1], num_threads=1)
    interpreter.allocate_tensors()
    interpreter.invoke()
    print(1, flush=True)
    sys.stdin.read()
