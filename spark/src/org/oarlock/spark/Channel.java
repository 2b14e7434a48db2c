package org.oarlock.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * The lines to and from a native process, in the format of src/launch/channel/link.hpp. Those for
 * this JVM become messages; the others pass through unread. A string here holds one byte in each
 * character, and {@link #text} and {@link #bytes} convert.
 */
final class Channel {
  interface Listener {
    void onMessage(List<String> message) throws Exception;

    /** Whole lines for one peer. */
    void onLines(String peer, String lines) throws Exception;
  }

  private static final String MARK = "@oar ";
  private static final String OWN_PEER = "j";
  private static final String SPECIAL = "\t\n\r\0\\";
  private static final String LETTERS = "tnr0\\";
  private static final int LARGEST_BATCH = 1 << 18;

  private final BufferedReader from;
  private final OutputStream to;

  Channel(InputStream from, OutputStream to) {
    this.from = new BufferedReader(new InputStreamReader(from, ISO_8859_1), 1 << 16);
    this.to = to;
  }

  static String text(String bytes) {
    return new String(bytes.getBytes(ISO_8859_1), UTF_8);
  }

  static String bytes(String text) {
    return new String(text.getBytes(UTF_8), ISO_8859_1);
  }

  /** Returns at the end of the input. */
  void listen(Listener listener) throws Exception {
    StringBuilder own = new StringBuilder();
    StringBuilder batch = new StringBuilder();
    String batchPeer = "";
    for (String line; (line = from.readLine()) != null;) {
      int gap = line.indexOf(' ', MARK.length());
      if (!line.startsWith(MARK) || gap < 0 || gap + 1 == line.length()) {
        continue;
      }
      String peer = line.substring(MARK.length(), gap);
      if (!peer.equals(batchPeer) && batch.length() > 0) {
        listener.onLines(batchPeer, take(batch));
      }
      batchPeer = peer;
      if (peer.equals(OWN_PEER)) {
        own.append(line, gap + 2, line.length());
        if (line.charAt(gap + 1) == '.') {
          listener.onMessage(decode(take(own)));
        }
      } else if (batch.append(line).append('\n').length() > LARGEST_BATCH || !from.ready()) {
        listener.onLines(peer, take(batch));
      }
    }
  }

  void send(String... message) {
    send(Arrays.asList(message));
  }

  void send(List<String> message) {
    StringBuilder encoded = new StringBuilder();
    for (String field : message) {
      for (char letter : field.toCharArray()) {
        int kind = SPECIAL.indexOf(letter);
        if (kind >= 0) {
          encoded.append('\\');
        }
        encoded.append(kind >= 0 ? LETTERS.charAt(kind) : letter);
      }
      encoded.append('\t');
    }
    StringBuilder lines = new StringBuilder();
    for (int at = 0, length = encoded.length() - 1; at < length; at += 1000) {
      int end = Math.min(at + 1000, length);
      lines.append(MARK + OWN_PEER).append(end < length ? " +" : " .");
      lines.append(encoded, at, end).append('\n');
    }
    write(lines.toString());
  }

  /** If the process has gone, {@link #listen} finds that out. */
  synchronized void write(String lines) {
    try {
      to.write(lines.getBytes(ISO_8859_1));
      to.flush();
    } catch (IOException gone) {
      return;
    }
  }

  private static String take(StringBuilder builder) {
    String taken = builder.toString();
    builder.setLength(0);
    return taken;
  }

  private static List<String> decode(String line) {
    List<String> fields = new ArrayList<>();
    StringBuilder field = new StringBuilder();
    for (int at = 0; at < line.length(); at++) {
      char letter = line.charAt(at);
      if (letter == '\t') {
        fields.add(take(field));
      } else {
        field.append(letter == '\\' ? SPECIAL.charAt(LETTERS.indexOf(line.charAt(++at))) : letter);
      }
    }
    fields.add(field.toString());
    return fields;
  }
}
