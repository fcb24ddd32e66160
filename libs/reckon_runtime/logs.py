"""Logs as one JSON object a line, each with the id of the request that it belongs to."""

import json
import logging
import traceback
from datetime import UTC, datetime

from reckon_runtime.call import current_call


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if call := current_call.get(None):
            entry["request_id"] = call.request_id
        if record.exc_info and record.exc_info[0]:
            # An exception's message may quote a prompt, so only its type and frames are logged.
            entry["exception"] = record.exc_info[0].__name__
            entry["frames"] = [f"{at.filename}:{at.lineno}" for at in traceback.extract_tb(record.exc_info[2])]
        return json.dumps(entry)


def log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # Other libraries may quote prompts and URLs below the level of a warning.
    handler.addFilter(lambda record: record.name.startswith("reckon") or record.levelno >= logging.WARNING)
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
