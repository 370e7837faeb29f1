package dev.outfall.engine.config;

import dev.outfall.api.Address;
import dev.outfall.api.OutfallException;
import dev.outfall.engine.error.Errors;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;

/**
 * A value in a YAML file, with its line. Every scalar is text, so that {@code 007} and {@code no}
 * stay as written.
 */
record Yaml(Path file, Node node) {
  private static final int LARGEST = 1 << 20;
  private static final int DEEPEST = 64;

  static Yaml read(Path file) {
    try {
      if (Files.size(file) > LARGEST) {
        throw refusal(file, 0, "it is larger than 1 MiB");
      }
      StringWriter decoded = new StringWriter();
      new YamlUnicodeReader(new ByteArrayInputStream(Files.readAllBytes(file))).transferTo(decoded);
      String text = decoded.toString();
      if (Pattern.compile("(?:[\\[{]\\s*+|- ++){" + DEEPEST + "}").matcher(text).find()) {
        throw refusal(file, 0, "it is nested more than " + DEEPEST + " deep");
      }
      return new Yaml(
          file,
          new Compose(LoadSettings.builder().build())
              .composeString(text)
              .orElseThrow(() -> refusal(file, 0, "it is empty")));
    } catch (NoSuchFileException e) {
      throw refusal(file, 0, "the file does not exist");
    } catch (CharacterCodingException e) {
      throw refusal(file, 0, "it is not UTF-8").hint("Save it in that encoding.");
    } catch (IOException e) {
      throw refusal(file, 0, e.toString());
    } catch (MarkedYamlEngineException e) {
      // Its own message quotes the line, which may hold a password.
      // The parser has no type for a tab; its words only choose which reason is shown.
      String problem =
          e.getProblem().contains("\\t(TAB)")
              ? "a tab indents it"
              : "it is not YAML: " + e.getProblem();
      throw refusal(file, e.getProblemMark().map(mark -> mark.getLine() + 1).orElse(0), problem)
          .hint(
              "Indent with spaces, and put a value in quotes if it begins with one of * { [ \" ' or holds \": \".");
    } catch (YamlEngineException | StackOverflowError e) {
      throw refusal(file, 0, "it is not YAML, or holds a control character");
    }
  }

  boolean isMapping() {
    return node instanceof MappingNode;
  }

  /** Whether nothing follows its key. */
  boolean isBlank() {
    return node instanceof ScalarNode scalar && scalar.isPlain() && scalar.getValue().isEmpty();
  }

  /** Returns the entries of a mapping, and refuses a key that is there twice. */
  List<Map.Entry<Yaml, Yaml>> entries() {
    if (isBlank()) {
      return List.of();
    }
    if (!(node instanceof MappingNode mapping)) {
      throw refusal("lines of the form KEY: VALUE belong here")
          .hint("Put a space after each colon.");
    }
    Set<String> seen = new HashSet<>();
    List<Map.Entry<Yaml, Yaml>> entries = new ArrayList<>();
    for (NodeTuple tuple : mapping.getValue()) {
      Yaml key = new Yaml(file, tuple.getKeyNode());
      if (!seen.add(key.text())) {
        throw key.refusal("\"" + key.text() + "\" is there twice")
            .hint("Keep one, with a list if it has several values.");
      }
      entries.add(Map.entry(key, new Yaml(file, tuple.getValueNode())));
    }
    return entries;
  }

  /** Returns the items of a list, or any other value as the only one. */
  List<Yaml> items() {
    if (!(node instanceof SequenceNode list)) {
      return List.of(this);
    } else if (list.getValue().isEmpty()) {
      throw refusal("the list is empty").hint("Leave out its key.");
    }
    return list.getValue().stream().map(item -> new Yaml(file, item)).toList();
  }

  String text() {
    if (node instanceof ScalarNode scalar && !isBlank()) {
      return scalar.getValue();
    }
    throw refusal(isBlank() ? "a value is missing" : "one value belongs here")
        .hint("Put a value in quotes if it begins with { or [, or is a lone -.");
  }

  /** Returns this key, and refuses one that is not among some words. */
  String among(Collection<String> words) {
    if (!words.contains(text())) {
      throw refusal("there is no setting \"" + new Address(text()) + "\"")
          .hint(Errors.among(text(), words, "These belong here: "));
    }
    return text();
  }

  OutfallException refusal(String reason) {
    return refusal(file, node.getStartMark().map(mark -> mark.getLine() + 1).orElse(0), reason);
  }

  private static OutfallException refusal(Path file, int line, String reason) {
    return Errors.usage((line > 0 ? "in line " + line + ", " : "") + reason).during("read " + file);
  }
}
