from .cli import main
from .workflow.sharding import run_sharded

raise SystemExit(run_sharded(main))
