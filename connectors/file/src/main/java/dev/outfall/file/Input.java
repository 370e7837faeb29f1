package dev.outfall.file;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.ZstdIOException;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.formats.text.BadEncoding;
import dev.outfall.formats.text.RowReader;
import dev.outfall.formats.text.TextFormat;
import dev.outfall.formats.text.Utf8Stream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.channels.ClosedByInterruptException;
import java.nio.charset.Charset;
import java.nio.charset.CodingErrorAction;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.zip.ZipException;

/** One file or pipe, read as rows. Its errors and warnings carry its name. */
final class Input {
  /** One reading from the start. */
  @FunctionalInterface
  interface Pass {
    void over(RowReader rows) throws IOException;
  }

  private static final Pattern LINE = Pattern.compile("^line \\d+");

  private final String name;
  private final Bytes bytes;
  private final Format format;
  private final Options options;
  private final boolean tolerant;
  private final Consumer<String> warnings;
  private final Set<String> warned = new HashSet<>();
  private TextFormat reader;
  private Charset encoding;
  private boolean mayFallBack;

  Input(
      String name,
      Bytes bytes,
      Format format,
      Options options,
      Consumer<String> warnings,
      boolean tolerant) {
    this.tolerant = tolerant;
    this.name = name;
    this.bytes = bytes;
    this.format = format;
    this.options = options;
    this.warnings = warnings;
    reader = format.configure(options, tolerant);
    encoding = options.find(FileOptions.ENCODING).orElse(UTF_8);
    mayFallBack = bytes instanceof StoredFile && options.find(FileOptions.ENCODING).isEmpty();
  }

  String name() {
    return name;
  }

  Bytes bytes() {
    return bytes;
  }

  boolean isJson() {
    return format == Format.JSON;
  }

  /** Runs a pass. The first one over a file starts again if the file proves not to be UTF-8. */
  void read(Pass pass) {
    try {
      try {
        readOnce(pass);
      } catch (BadEncoding e) {
        if (!mayFallBack || holdsUnicode()) {
          throw e;
        }
        encoding = Charset.forName("windows-1252");
        reader = format.configure(options, tolerant);
        readOnce(pass);
        warn(e.getMessage() + ", so it is read as Windows-1252. The option encoding sets another.");
      }
      mayFallBack = false;
    } catch (IOException e) {
      throw explain(e).during("read " + name);
    } catch (OutfallException e) {
      throw (bytes instanceof StoredFile file ? blame(e, file) : e).during("read " + name);
    }
  }

  /** Warns once, however many passes and lines meet the cause. */
  void warn(String clause) {
    if (warned.add(LINE.matcher(clause).replaceFirst(""))) {
      warnings.accept("In " + name + ", " + clause);
    }
  }

  /** What looks like a fault in a file that is being written is not its fault. */
  static OutfallException blame(OutfallException fault, StoredFile file) {
    boolean inContent = fault.code() == ErrorCode.BAD_INPUT || fault.code() == ErrorCode.BAD_ROW;
    return inContent && !file.isObject() && file.hasChanged() ? StoredFile.changed() : fault;
  }

  static OutfallException explain(IOException e) {
    if (e instanceof BadEncoding) {
      return new OutfallException(ErrorCode.BAD_INPUT, String.valueOf(e.getMessage()), e)
          .hint("Mend that line, or name the encoding, as in the option encoding=windows-1252.");
    } else if (e instanceof NoSuchFileException) {
      return new OutfallException(ErrorCode.NOT_FOUND, "the file does not exist", e)
          .hint("Check the path.");
    } else if (e instanceof AccessDeniedException denied) {
      return new OutfallException(
          ErrorCode.ACCESS_DENIED, "this user may not read " + denied.getFile(), e);
    } else if (e instanceof EOFException || e instanceof ZipException) {
      String fault = e instanceof EOFException ? "cut short" : "damaged: " + e.getMessage();
      return new OutfallException(ErrorCode.BAD_INPUT, "the gzip data is " + fault, e)
          .hint("Get a whole copy of it.");
    } else if (e instanceof ZstdIOException) {
      return new OutfallException(ErrorCode.BAD_INPUT, "the zstd data is damaged or cut short", e)
          .hint("Get a whole copy of it.");
    } else if (e instanceof ClosedByInterruptException) {
      return Cancellation.error();
    }
    return new OutfallException(ErrorCode.IO, String.valueOf(e.getMessage()), e);
  }

  private void readOnce(Pass pass) throws IOException {
    try (InputStream raw = bytes.open();
        InputStream content = Compression.unpack(raw)) {
      Utf8Stream text =
          new Utf8Stream(content, encoding, options.find(FileOptions.ENCODING).isEmpty());
      text.guess()
          .ifPresent(
              guess ->
                  warn("the text is read as " + guess + ". The option encoding sets another."));
      pass.over(reader.read(text, this::warn));
    }
  }

  /** Whether the file is UTF-16, or UTF-8 in part. Another encoding would garble that. */
  private boolean holdsUnicode() throws IOException {
    try (InputStream raw = bytes.open();
        Reader text =
            new InputStreamReader(
                Compression.unpack(raw),
                UTF_8.newDecoder().onMalformedInput(CodingErrorAction.IGNORE))) {
      char[] chunk = new char[8192];
      for (int count = text.read(chunk); count >= 0; count = text.read(chunk)) {
        for (int i = 0; i < count; i++) {
          if (chunk[i] > 0x7F || chunk[i] == 0) {
            return true;
          }
        }
      }
      return false;
    }
  }
}
