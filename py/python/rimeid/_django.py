"""Serializes `default=generator.next` in Django migrations.

The native module imports this only if the application uses Django. A migration refers to the module-level
variable that holds the generator, so it contains no store URL and compares equal to the model's default.
"""

import sys

from django.db.migrations import serializer

from . import Generator, OrderNumbers


class GeneratorMethodSerializer(serializer.FunctionTypeSerializer):  # type: ignore[misc]
    """Extends Django's serializer of functions to the bound methods of generators."""

    def serialize(self) -> tuple[str, set[str]]:
        generator = getattr(self.value, "__self__", None)
        if not isinstance(generator, Generator | OrderNumbers):
            return super().serialize()  # type: ignore[no-any-return]
        # `sys.modules` is in order of completed import, so the defining module precedes its importers.
        for module_name, module in list(sys.modules.items()):
            if module_name != "__main__" and isinstance(module, type(sys)):
                for variable, value in list(object.__getattribute__(module, "__dict__").items()):
                    if value is generator:
                        return f"{module_name}.{variable}.{self.value.__name__}", {f"import {module_name}"}
        raise ValueError(
            f"Cannot serialize {self.value.__name__} of {generator!r}: assign the generator to a module-level "
            f"variable, and pass default=variable.{self.value.__name__}"
        )


serializer.Serializer.register(serializer.FUNCTION_TYPES, GeneratorMethodSerializer)
