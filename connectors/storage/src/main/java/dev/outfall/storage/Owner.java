package dev.outfall.storage;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.sink.Leftovers;
import dev.outfall.api.sink.SinkContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HexFormat;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The run in one process that staged a file. It is written into the file's name, so that a later
 * run can tell what will never be committed.
 *
 * @param pipeline a hash of the pipeline's name
 * @param fence 0 for a run that took none
 * @param process the machine and the process id; empty where the system does not say
 */
public record Owner(String pipeline, long fence, String process) {

  private static final Pattern NAME =
      Pattern.compile(
          ".*\\b([0-9a-f]{16})-(\\d{1,18})-(?:([0-9a-f]{16})_(\\d{1,18}))?-[0-9a-f]{16}\\.staged");
  private static final String MACHINE = machine();

  public static Owner of(SinkContext context, long fence) {

    return new Owner(
        hash(context.pipeline()),
        fence,
        !MACHINE.isEmpty() ? MACHINE + "_" + ProcessHandle.current().pid() : "");
  }

  public static String unique() {
    return hash(UUID.randomUUID().toString());
  }

  /** Returns a name that no other staged file has. */
  public String newName() {
    return pipeline + "-" + fence + "-" + process + "-" + unique() + ".staged";
  }

  /** Whether a staged file's run has been fenced by this one, has died, or began long ago. */
  public boolean outlives(Entry staged, Instant now) {
    Matcher name = NAME.matcher(staged.name());
    if (!name.matches()) {
      return false;
    }
    long theirs = Long.parseLong(name.group(2));
    return (name.group(1).equals(pipeline) && theirs > 0 && theirs < fence)
        || (MACHINE.equals(name.group(3))
            && ProcessHandle.of(Long.parseLong(name.group(4))).isEmpty())
        || staged.modified().plus(Leftovers.LONGEST_WAIT).isBefore(now);
  }

  /** Names the set of processes that this one can see, where the system says. */
  private static String machine() {
    try {
      return hash(
          Files.readString(Path.of("/proc/sys/kernel/random/boot_id"))
              + Files.readSymbolicLink(Path.of("/proc/self/ns/pid"))
              + System.getProperty("user.name"));
    } catch (IOException e) {
      return "";
    }
  }

  public static String hash(String text) {
    return HexFormat.of()
        .toHexDigits(UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).getLeastSignificantBits());
  }
}
