package dev.outfall.external;

import static java.util.Objects.requireNonNullElse;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import org.jspecify.annotations.Nullable;

/** A user's writer class, checked, and the loader that its code expects on its thread. */
record WriterClass(Constructor<? extends ExternalStorageWriter> constructor, ClassLoader loader) {
  /** Runs none of the class's code. */
  static WriterClass named(String name) {
    ClassLoader loader =
        requireNonNullElse(
            Thread.currentThread().getContextClassLoader(), WriterClass.class.getClassLoader());
    try {
      Class<?> type = Class.forName(name, false, loader);
      if (!ExternalStorageWriter.class.isAssignableFrom(type)) {
        throw refusal(name, "does not implement " + ExternalStorageWriter.class.getName(), null)
            .hint("Import that interface, and no other of its name.");
      } else if (Modifier.isAbstract(type.getModifiers())
          || !Modifier.isPublic(type.getModifiers())) {
        throw refusal(name, "is abstract, or is not public", null)
            .hint("Name a public class that can be constructed.");
      }
      return new WriterClass(type.asSubclass(ExternalStorageWriter.class).getConstructor(), loader);
    } catch (ClassNotFoundException e) {
      throw refusal(name, "was not found", e)
          .hint("Check its name, and add its jar with --plugin, or to the job's class path.");
    } catch (NoSuchMethodException e) {
      throw refusal(name, "has no public constructor without arguments", e)
          .hint("Add one, and take the settings in configure.");
    } catch (LinkageError e) {
      throw refusal(name, "cannot be loaded (" + e + ")", e)
          .hint("Add the jars that it needs, each with --plugin, or to the job's class path.");
    }
  }

  ExternalStorageWriter newInstance() {
    try {
      return constructor.newInstance();
    } catch (ReflectiveOperationException | LinkageError e) {
      Throwable cause = e instanceof InvocationTargetException ? e.getCause() : e;
      throw refusal(constructor.getName(), "failed as it was constructed (" + cause + ")", cause);
    }
  }

  private static OutfallException refusal(String name, String what, @Nullable Throwable cause) {
    return new OutfallException(ErrorCode.USAGE, "the writer class " + name + " " + what, cause);
  }
}
