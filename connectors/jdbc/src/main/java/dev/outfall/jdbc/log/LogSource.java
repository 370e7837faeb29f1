package dev.outfall.jdbc.log;

import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import dev.outfall.api.source.StreamingSource;
import dev.outfall.jdbc.source.Lateness;
import dev.outfall.jdbc.source.SourceDatabase;
import dev.outfall.jdbc.source.SqlSource;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The source of a database whose changes can also be captured from its log. */
public final class LogSource extends SqlSource implements StreamingSource {
  private final Options options;
  private final List<Option<?>> captureOptions;
  private final Function<String, LogFeed<?, ?, ?>> feeds;
  private @Nullable LogFeed<?, ?, ?> feed;

  /**
   * Makes one that has touched nothing yet.
   *
   * @param captureOptions those that no other read has a use for
   * @param feeds makes the feed of a pipeline
   */
  public LogSource(
      SourceDatabase<?> database,
      Options options,
      List<Option<?>> captureOptions,
      Function<String, LogFeed<?, ?, ?>> feeds) {
    super(database, options);
    this.options = options;
    this.captureOptions = captureOptions;
    this.feeds = feeds;
  }

  @Override
  public List<SourceTable> open(SourceContext context) {
    if (!context.inspects()) {
      refuseCaptureOptions();
    }
    return super.open(context);
  }

  @Override
  public List<SourceTable> resume(SourceContext context, Resume resume) {
    refuseCaptureOptions();
    return super.resume(context, resume);
  }

  @Override
  public ChangeFeed feed(String pipeline) {
    Lateness.refuseInert(options);
    feed = feeds.apply(pipeline);
    return feed;
  }

  @Override
  public void close() {
    if (feed != null) {
      feed.close();
    }
    super.close();
  }

  private void refuseCaptureOptions() {
    captureOptions.forEach(option -> options.refuseInert(option, "the read is not cdc"));
  }
}
